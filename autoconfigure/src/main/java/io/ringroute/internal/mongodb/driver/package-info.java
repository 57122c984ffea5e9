/** Stands in for the blocking and the reactive driver: turns calls into requests, and carries out their plans. */
@NullMarked
package io.ringroute.internal.mongodb.driver;

import org.jspecify.annotations.NullMarked;
