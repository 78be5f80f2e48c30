"""One module a format. Each turns text into declarations, and knows neither git nor the grammar."""
