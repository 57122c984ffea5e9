/** Start-up time and jars. */
@NullMarked
package io.ringroute.benchmarks.startup;

import org.jspecify.annotations.NullMarked;
