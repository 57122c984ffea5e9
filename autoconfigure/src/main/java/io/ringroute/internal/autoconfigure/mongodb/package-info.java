/** Sets up the MongoDB shards' clients from Boot's settings. */
@NullMarked
package io.ringroute.internal.autoconfigure.mongodb;

import org.jspecify.annotations.NullMarked;
