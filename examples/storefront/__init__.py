"""A small shop that puts Warmer in front of its visitors. docs/website.md explains it."""
