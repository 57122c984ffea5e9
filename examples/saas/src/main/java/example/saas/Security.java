package example.saas;

import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.http.SessionCreationPolicy;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.core.userdetails.UsernameNotFoundException;
import org.springframework.security.crypto.bcrypt.BCryptPasswordEncoder;
import org.springframework.security.crypto.password.PasswordEncoder;
import org.springframework.security.web.SecurityFilterChain;

@Configuration
class Security {

    @Bean
    SecurityFilterChain access(HttpSecurity http) {
        return http.authorizeHttpRequests(
                        requests -> requests.requestMatchers("/signup", "/plans", "/error", "/actuator/health/**")
                                .permitAll()
                                .requestMatchers("/admin/**", "/actuator/**")
                                .hasRole("OPERATOR")
                                .anyRequest()
                                .hasRole("USER"))
                .httpBasic(Customizer.withDefaults())
                .sessionManagement(sessions -> sessions.sessionCreationPolicy(SessionCreationPolicy.STATELESS))
                .csrf(csrf -> csrf.disable())
                .build();
    }

    @Bean
    PasswordEncoder passwords(@Value("${saas.password-cost}") int cost) {
        return new BCryptPasswordEncoder(cost);
    }

    @Bean
    UserDetailsService logins(
            UserRepository users, PasswordEncoder passwords, @Value("${saas.operator-password}") String password) {
        Login operator = new Login(null, null, "operator", passwords.encode(password));
        return email -> email.equals(operator.email())
                ? operator
                : users.findByEmail(email)
                        .map(user -> new Login(user.getId(), user.getTenant().getId(), email, user.getPasswordHash()))
                        .orElseThrow(() -> new UsernameNotFoundException(email));
    }
}
