/** Shows the topology through Spring Boot's actuator. */
@NullMarked
package io.ringroute.internal.actuate;

import org.jspecify.annotations.NullMarked;
