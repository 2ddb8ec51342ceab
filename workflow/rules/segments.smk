checkpoint split_segments:
    """Give each level of the segment column a customer table and a safe name."""
    input:
        needs("split_segments"),
    output:
        "receipts/split_segments.json",
        levels="work/segments.json",
    log:
        "logs/split_segments.log",
    priority: 7
    conda:
        environment
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        command("split_segments")


rule analyse_segment:
    """Every analysis of one segment, in one job, since starting a job costs more than most of them."""
    input:
        needs("analyse_segment"),
    output:
        "receipts/analyse_segment/{segment}.json",
        "segments/{segment}/tables/retention.csv",
    log:
        "logs/analyse_segment/{segment}.log",
    conda:
        environment
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        command("analyse_segment/{wildcards.segment}")


rule report_segment:
    """One segment's page."""
    input:
        needs("report_segment"),
    output:
        "receipts/report_segment/{segment}.json",
        "segments/{segment}/report.html",
    log:
        "logs/report_segment/{segment}.log",
    conda:
        environment
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        command("report_segment/{wildcards.segment}")


rule compare_segments:
    """Set the segments side by side."""
    input:
        needs("compare_segments"),
    output:
        "receipts/compare_segments.json",
        "tables/segments.csv",
        "segments/index.html",
    log:
        "logs/compare_segments.log",
    conda:
        environment
    resources:
        mem_mb=memory,
        runtime=minutes,
    shell:
        command("compare_segments")
