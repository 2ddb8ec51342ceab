rule cox:
    """Fit the Cox model. Most other steps wait for it."""
    input:
        needs("cox"),
    output:
        "receipts/cox.json",
    log:
        "logs/cox.log",
    priority: 8
    conda:
        environment
    threads: THREADS
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        command("cox")


rule validation:
    """Cross-validate the model."""
    input:
        needs("validation"),
    output:
        "receipts/validation.json",
    log:
        "logs/validation.log",
    priority: 3
    conda:
        environment
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        command("validation")


rule functional_form:
    """Test whether each numeric effect is a straight line."""
    input:
        needs("functional_form"),
    output:
        "receipts/functional_form.json",
    log:
        "logs/functional_form.log",
    priority: 3
    conda:
        environment
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        command("functional_form")


rule cross_check:
    """Refit with statsmodels, and fail on a disagreement."""
    input:
        needs("cross_check"),
    output:
        "receipts/cross_check.json",
    log:
        "logs/cross_check.log",
    priority: 3
    conda:
        environment
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        command("cross_check")


rule proportional_hazards:
    """Test whether each effect is constant over time."""
    input:
        needs("proportional_hazards"),
    output:
        "receipts/proportional_hazards.json",
    log:
        "logs/proportional_hazards.log",
    priority: 1
    conda:
        environment
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        command("proportional_hazards")


rule effects:
    """Adjusted curves and predictions."""
    input:
        needs("effects"),
    output:
        "receipts/effects.json",
    log:
        "logs/effects.log",
    conda:
        environment
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        command("effects")


rule concordance:
    """How well the model ranks customers."""
    input:
        needs("concordance"),
    output:
        "receipts/concordance.json",
    log:
        "logs/concordance.log",
    conda:
        environment
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        command("concordance")
