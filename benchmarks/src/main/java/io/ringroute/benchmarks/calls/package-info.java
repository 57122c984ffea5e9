/** What routing adds to a call. */
@NullMarked
package io.ringroute.benchmarks.calls;

import org.jspecify.annotations.NullMarked;
