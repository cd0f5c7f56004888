// For a directly launched kernel that calls GetUserWorkspace. On a device that call ignores its argument, and counts
// from the system workspace, which only CANN's operator build always sets.
#ifndef OPREG_KERNEL_USER_WORKSPACE_H
#define OPREG_KERNEL_USER_WORKSPACE_H

#include "kernel_operator.h"

namespace AscendC {

__aicore__ inline GM_ADDR EnterUserWorkspace(GM_ADDR workspace)
{
    if (GetSysWorkSpacePtr() == nullptr) {
        SetSysWorkspaceForce(workspace);
    }
    return GetUserWorkspace(workspace);
}

}  // namespace AscendC

#define GetUserWorkspace EnterUserWorkspace

#endif
