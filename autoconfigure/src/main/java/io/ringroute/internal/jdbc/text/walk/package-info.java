/** Finds every table of a parsed statement, resolves its names, and notes which values its conditions make equal. */
@NullMarked
package io.ringroute.internal.jdbc.text.walk;

import org.jspecify.annotations.NullMarked;
