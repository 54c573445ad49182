"""Read and change workbooks at the level of their XML.

A library that loads and saves a workbook drops what it has no model for: the values of formulas, text boxes,
checkboxes. Here the parts that are not changed are copied byte for byte.
"""
