package example.saas;

import java.util.List;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;
import org.springframework.transaction.annotation.Transactional;

/** Sends each mail of the outbox at least once. */
@Component
class MailRelay {

    private final Outbox outbox;
    private final Mailer mailer;

    MailRelay(Outbox outbox, Mailer mailer) {
        this.outbox = outbox;
        this.mailer = mailer;
    }

    @Scheduled(fixedDelayString = "${saas.relay-interval}", initialDelayString = "${saas.relay-interval}")
    @Transactional
    void relay() {
        List<Mail> mails = outbox.findTop100ByOrderById();
        mails.forEach(mail -> mailer.send(mail.getRecipient(), mail.getSubject()));
        outbox.deleteAll(mails);
    }
}
