"""Dividing what is scarce between callers: first by tenant, and then within each tenant.

`accounts` says who a caller is for this purpose, and whom to refuse. `turns` says who goes next.
`interpreter` keeps short requests out of each other's way, and `second_thread` lets a lone one use
two cores. This package may import `schemas`.
"""
