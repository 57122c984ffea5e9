/** An application that holds the retail data. */
@NullMarked
package io.ringroute.benchmarks.retail;

import org.jspecify.annotations.NullMarked;
