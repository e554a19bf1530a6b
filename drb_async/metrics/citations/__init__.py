"""FACT and the audit: does the cited page support the claim?"""
