"""Claims and citations, read from a report's Markdown by code.

The stages, in order:

    hide code, maths, images and reasoning; find lines    layout
    find what may be a citation                           styles, marks, addresses
    find source lists and resolve labels                  entries, source_lists, numbering
    keep the real citations; add those that need a list   plausibility, unmarked
    join neighbours and decide what to cut                citations, document
    make claims                                           prose, blocks, sentences, statements, tables,
                                                          attribution
    clean                                                 extraction
"""
