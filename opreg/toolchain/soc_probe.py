"""A program that prints the device's SoC, given the path of the ACL library."""

import ctypes
import sys


def main(library: str) -> None:
    acl = ctypes.CDLL(library)
    acl.aclrtGetSocName.restype = ctypes.c_char_p
    if status := acl.aclInit(None):
        sys.exit(f"aclInit returned {status}")
    name = acl.aclrtGetSocName()
    acl.aclFinalize()
    if not name:
        sys.exit("aclrtGetSocName gave no name")
    print(f"soc={name.decode()}")


if __name__ == "__main__":
    main(sys.argv[1])
