/** The mover's SQL for each kind of server. {@code Dialects} picks one. */
@NullMarked
package io.ringroute.internal.jdbc.move.dialect;

import org.jspecify.annotations.NullMarked;
