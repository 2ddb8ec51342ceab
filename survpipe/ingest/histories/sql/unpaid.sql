-- A negative amount is a refund, which pays for no period. But beside a charge of another size for the same stated
-- period, it is a discount, or the credit for the old plan's unused time.
UPDATE records AS this SET reason = getvariable('ignored')
WHERE revenue < 0 AND NOT (getvariable('shape') = 'invoices' AND EXISTS (
    FROM records AS charge
    WHERE charge.customer = this.customer AND charge.starts = this.starts AND charge.ends = this.ends
        AND charge.reason IS NULL AND charge.revenue > 0 AND charge.revenue <> -this.revenue
));

-- Billing systems write an invoice of 0 for a trial. After the first real payment, it is a free month.
UPDATE records AS this SET reason = getvariable('ignored')
WHERE revenue = 0 AND NOT EXISTS (
    FROM records AS paid
    WHERE paid.customer = this.customer AND paid.starts <= this.starts AND paid.reason IS NULL AND paid.revenue > 0
);
