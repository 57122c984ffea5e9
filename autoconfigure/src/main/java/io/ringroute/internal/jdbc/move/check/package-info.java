/** Finds what keeps rows from moving safely, before any is written. */
@NullMarked
package io.ringroute.internal.jdbc.move.check;

import org.jspecify.annotations.NullMarked;
