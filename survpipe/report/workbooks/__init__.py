"""The main tables, and the action list, as formatted Excel workbooks."""
