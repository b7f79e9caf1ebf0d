"""Sharing what is scarce between callers: first by tenant, and then within each tenant.

`sharers` says who a caller is for this purpose. `quotas` decides whom to refuse, and `turns` who
goes next. `properties` avoids a lock that all callers would share.
This package may import `schemas`.
"""
