/** The application whose calls are measured. */
@NullMarked
package io.ringroute.benchmarks.shop;

import org.jspecify.annotations.NullMarked;
