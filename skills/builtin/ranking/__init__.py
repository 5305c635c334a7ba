"""Ranking records, such as a feed's articles, in a workbook."""
