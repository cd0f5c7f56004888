#error "the host model does not have the tensor API (AscendC::Te); it has LocalTensor, GlobalTensor and their calls"
