/** An operator's commands (rebalance, verify, recover), and what every instance does during a move. */
@NullMarked
package io.ringroute.internal.rebalance;

import org.jspecify.annotations.NullMarked;
