/** The tenant filter for hand-written SQL. Start at {@link io.ringroute.internal.jdbc.text.filter.StatementFilter}. */
@NullMarked
package io.ringroute.internal.jdbc.text.filter;

import org.jspecify.annotations.NullMarked;
