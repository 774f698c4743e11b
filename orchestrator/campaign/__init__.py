"""Running a campaign: its work, its budget and its course from start to end."""
