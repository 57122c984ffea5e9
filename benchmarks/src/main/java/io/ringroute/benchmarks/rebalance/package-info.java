/** Moving data under load. */
@NullMarked
package io.ringroute.benchmarks.rebalance;

import org.jspecify.annotations.NullMarked;
