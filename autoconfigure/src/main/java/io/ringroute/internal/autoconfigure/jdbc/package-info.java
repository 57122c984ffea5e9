/** Sets up the SQL shards' pools and schema tools from Boot's settings. */
@NullMarked
package io.ringroute.internal.autoconfigure.jdbc;

import org.jspecify.annotations.NullMarked;
