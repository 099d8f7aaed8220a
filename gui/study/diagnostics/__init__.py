"""The pages under the trend that show what the engines did at the selected sample."""
