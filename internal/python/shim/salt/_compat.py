"""Salt's way to the standard ipaddress."""

import ipaddress

__all__ = ["ipaddress"]
