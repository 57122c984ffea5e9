/** Timing, reporting and starting things. */
@NullMarked
package io.ringroute.benchmarks.harness;

import org.jspecify.annotations.NullMarked;
