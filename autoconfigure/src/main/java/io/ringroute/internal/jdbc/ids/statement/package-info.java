/** Writes leased ids into SQL before it is routed. Start reading at {@code NumberedStatements}. */
@NullMarked
package io.ringroute.internal.jdbc.ids.statement;

import org.jspecify.annotations.NullMarked;
