/** Samples tables for the advisor and the stored size. */
@NullMarked
package io.ringroute.internal.jdbc.insight;

import org.jspecify.annotations.NullMarked;
