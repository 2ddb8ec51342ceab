def pytest_collection_modifyitems(items):
    """Whole runs take longest. Started first, they leave no worker alone with them at the end."""
    items.sort(key=lambda item: item.path.parent.name != "workflow")
