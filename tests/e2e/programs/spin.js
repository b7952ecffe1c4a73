// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Spins in compiled JavaScript until it is killed.
function spinInJavaScript(state) {
  for (let i = 0; i < 1e6; i++) state = (state * 31 + i) | 0;
  return state;
}

for (let state = 1; ; ) state = spinInJavaScript(state);
