/** The command that runs the benchmarks. */
@NullMarked
package io.ringroute.benchmarks;

import org.jspecify.annotations.NullMarked;
