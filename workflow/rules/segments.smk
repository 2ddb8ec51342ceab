# A segment goes through the rules of the whole report, with its folder as the wildcard.


checkpoint list_segments:
    """Give each level of the segment column a folder."""
    input:
        customers=CUSTOMERS,
    output:
        levels=file("work/segments.json"),
    log:
        log_of("list_segments"),
    priority: 7
    conda:
        environment
    resources:
        **PLAIN_JOB,
    params:
        settings=digest("segments"),
    shell:
        step("list_segments")


rule read_segment:
    """One segment's part of the customer table."""
    input:
        outputs(rules.read_data, rules.list_segments),
    output:
        customers=CUSTOMERS,
        tables=READING_TABLES,
    log:
        log_of("read_segment"),
    wildcard_constraints:
        segment=FOLDER_PATTERN,
    conda:
        environment
    resources:
        **PLAIN_JOB,
    params:
        settings=digest(*READING_KEYS),
    shell:
        step("read_segment")


rule compare_segments:
    """Set the segments side by side."""
    input:
        outputs(rules.list_segments),
        lambda _: [path for folder in segment_folders() for path in results(folder)],
    output:
        file("segments/index.html"),
        tables("segments", "segment_retention"),
    log:
        log_of("compare_segments"),
    conda:
        environment
    resources:
        **PLAIN_JOB,
    params:
        settings=digest(THIS_RUN),
    shell:
        step("compare_segments")
