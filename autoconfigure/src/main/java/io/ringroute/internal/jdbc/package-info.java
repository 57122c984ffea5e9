/** What all JDBC code shares: failures, tables and work that may throw. */
@NullMarked
package io.ringroute.internal.jdbc;

import org.jspecify.annotations.NullMarked;
