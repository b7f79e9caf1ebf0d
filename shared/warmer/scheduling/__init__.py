"""Dividing what is scarce between callers: first by tenant, and then within each tenant.

`accounts` says who a caller is for this purpose, and whom to refuse. `turns` says who goes next.
`second_thread` lets one request use two cores. This package may import `schemas`.
"""
