/**
 * Routes MongoDB below the template. {@code DriverProxy} turns a driver call into a {@code Request}, the planners turn
 * that into a {@code Plan}, and the blocking or the reactive runner carries it out.
 */
@NullMarked
package io.ringroute.internal.mongodb;

import org.jspecify.annotations.NullMarked;
