"""The code behind compare.py, which measures, and publish.py, which draws the results.

The benchmark has six parts, which parts.py lists. A part's `measure` fills a *run*, which is one
JSON object, and its `report` makes Markdown from that object alone. A *baseline* is another way to
do the same work, such as CUB or PyTorch. A *target* is the worst figure that the project accepts.
Only the modules named time_*.py and what they import need more than the standard library.
"""
