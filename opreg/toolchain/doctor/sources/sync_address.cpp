// Compiles only where ACL declares the function.
#include "acl/acl.h"

aclError SyncAddress(void** address)
{
    return aclrtGetHardwareSyncAddr(address);
}
