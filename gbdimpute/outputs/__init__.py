"""Tables, totals, figures, reports and saved fits."""
