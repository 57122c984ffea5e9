/** The ring alone, with no database. */
@NullMarked
package io.ringroute.benchmarks.lookup;

import org.jspecify.annotations.NullMarked;
