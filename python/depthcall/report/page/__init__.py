"""The report: one offline page, which its own scripts draw."""
