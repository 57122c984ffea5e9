package example.saas;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.stereotype.Component;

/** Stands in for a mail server. */
@Component
class Mailer {

    private static final Logger LOG = LoggerFactory.getLogger(Mailer.class);

    void send(String recipient, String subject) {
        LOG.info("To {}: {}", recipient, subject);
    }
}
