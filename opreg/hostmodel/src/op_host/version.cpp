// The versions of CANN's packages, by which host code decides whether a newer interface is there.
#include "acl/acl.h"

// No package is installed, and runtime's acl_rt.h gives this as the failure.
aclError aclsysGetVersionNum(char*, int32_t*)
{
    return ACL_ERROR_INVALID_FILE;
}
