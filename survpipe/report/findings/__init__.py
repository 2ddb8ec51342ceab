"""The findings: whole sentences, each derived from a table, in a module for each of the page's questions.

They repeat the verdicts in the tables and make no test of their own. They speak of association, never of cause.
"""
