"""From a suite to the tasks of a campaign: groups, prices and budgets."""
