# Which rules a config calls for.


def segment_folders():
    if not PLAN.config.segments:
        return []
    return list(json.loads(Path(checkpoints.list_segments.get(segment="").output.levels).read_bytes()))


def results(segment=""):
    """Every file that depends on the data and the config alone."""
    settings = config_in(segment)
    made_by = [rules.read_segment if segment else rules.read_data, rules.estimate_curves]
    if not settings.data.gone_by:
        made_by += [
            rules.time_churn,
            rules.fit_forecaster,
            rules.score_customers,
            rules.value_customers,
            rules.forecast,
        ]
    made_by += [rules.read_events] if settings.events and not segment else []
    made_by += [rules.estimate_causes] if settings.data.cause else []
    made_by += [rules.simulate] if settings.data.simulate and not segment else []
    if settings.model:
        made_by += [rules.fit_cox, rules.check_form, rules.check_hazards, rules.measure_influence, rules.cross_check]
        made_by += [rules.validate_cox, rules.predict_effects, rules.measure_concordance, rules.review_model]
    made_by += [rules.measure_experiment] if settings.experiment else []
    made_by += [rules.backtest] if settings.backtest else []
    return outputs(*made_by, segment=segment)


def shown(segment=""):
    """Every file that a page shows."""
    made_by = [rules.draw_figures]
    if not segment:
        made_by += [rules.check_export] if PLAN.baseline else []
        made_by += [rules.compare] if PLAN.previous else []
        made_by += [rules.compare_segments] if PLAN.config.segments else []
    return results(segment) + outputs(*made_by, segment=segment)


def all_shown():
    return [path for folder in ["", *segment_folders()] for path in shown(folder)]


def everything():
    made_by = [rules.describe_run, rules.write_report]
    made_by += [] if PLAN.config.data.gone_by else [rules.write_action_list]
    return [path for folder in ["", *segment_folders()] for path in shown(folder) + outputs(*made_by, segment=folder)]
