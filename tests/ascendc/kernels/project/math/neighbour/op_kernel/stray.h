#pragma once

__aicore__ inline void WriteByte(GM_ADDR workspace, int offset) {
    workspace[offset] = 1;  // @write
}
